"""`Runs`, the door that makes them, and the stages that change plans."""
