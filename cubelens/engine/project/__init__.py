"""The formats in which Cubelens stores its own work: projects, runs, models and recipes."""
