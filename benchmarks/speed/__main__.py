import sys

from benchmarks.speed import main

main(sys.argv[1:])
