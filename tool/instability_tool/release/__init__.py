"""`release`: ships a retrained embedding with less churn."""
