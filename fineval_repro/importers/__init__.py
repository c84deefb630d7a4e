"""Other harnesses' logs, read with none of those tools installed. There is one module for each."""
