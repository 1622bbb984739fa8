# Validation, checkpoints and progress are part of every run. Add others by name, each with a _target_.
{}
