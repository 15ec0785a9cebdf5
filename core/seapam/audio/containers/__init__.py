"""What each kind of file really holds, where libsndfile would take the header on trust."""
