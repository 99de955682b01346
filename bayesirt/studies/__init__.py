"""Work that fits models of its own: differential item functioning, and simulations."""
