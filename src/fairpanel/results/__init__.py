"""What an audit stores, the checks that are read from it, and the gate that rules on them."""
