"""What lasts: objects with boxes, their ids, and the object map."""
