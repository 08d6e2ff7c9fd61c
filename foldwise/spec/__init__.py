"""What is asked and answered: the one definition of every option, default and limit."""
