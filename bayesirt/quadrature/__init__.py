"""The likelihood with ability integrated out on a grid."""
