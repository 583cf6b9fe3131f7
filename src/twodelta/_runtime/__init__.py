"""What calls need of Python itself: warnings, checks of options, signals and forks."""
