"""What the two experiments' tables say."""
