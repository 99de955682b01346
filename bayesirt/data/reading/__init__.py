"""From a file or a table in memory to named columns of cells, each as it was typed."""
