# What everyone in view is doing: one entry a person, `idle` included.
# An action has ended when its event_id is gone, and a person has left when their entry is.

std_msgs/Header header
ActionLabel[] actions
