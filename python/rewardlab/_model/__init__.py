"""The worker that runs a language model for the Go trainer. It needs the extra `models`.

Go keeps the cases, the draws, the rewards and the loss. This side gives the probabilities of
moves, and takes optimiser steps. The messages are described in internal/devices/choice/protocol.go.
"""
