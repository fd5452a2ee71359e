"""lunawarp, a Lua-scriptable GPU sandbox. Every `lunawarp` command imports this file, so it must import little."""


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext lunawarp` calls."""
    from lunawarp._magics import register

    register(shell)
