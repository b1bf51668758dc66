"""The workload of load.go, the same for all."""

STEPS = 5
RESULT = "five steps are stored"
OUTPUT = "x" * 100
