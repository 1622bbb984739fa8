"""What a student is trained to do. A new loss is a subclass of `loss.Loss`, named by `loss._target_`."""
