"""What turns a task into a program: actuation, conditions, delays, sensors and history."""
