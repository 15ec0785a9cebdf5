"""The sea between an animal and a hydrophone: its echoes, from BELLHOP, and its noise."""
