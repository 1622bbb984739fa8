"""Students. A new kind is a subclass of `base.Student`, named by `student._target_`."""
