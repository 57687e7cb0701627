"""From a real map to what the network can take, and from results to objects that last."""
