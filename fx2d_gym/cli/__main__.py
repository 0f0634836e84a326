from fx2d_gym.cli import app

app(prog_name="fx2d")
