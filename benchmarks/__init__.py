"""Speed, memory and quality against peers. Each module has a `main()`; `python -m benchmarks` runs them."""
