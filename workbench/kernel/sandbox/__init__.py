"""The operating system's walls around a child kernel: bubblewrap where it works, else Landlock."""
