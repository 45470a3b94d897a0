"""Generated motion, and bodies rendered through a rig's cameras."""
