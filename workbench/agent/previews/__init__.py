"""Previews of the files that a task names, so that the model's first cell need not be a look at them."""
