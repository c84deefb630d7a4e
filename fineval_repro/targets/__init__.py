"""Systems under test, behind one protocol. Nothing here can see an answer key."""
