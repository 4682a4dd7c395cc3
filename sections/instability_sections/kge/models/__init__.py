"""TransE, its training examples, and the two tasks that it is scored on."""
