"""How a keeper confines its command on Linux, and supervises its system calls.

The kernel's walls (mounts or Landlock) are what keeps files safe. The supervisor sees each change before it is made.
It makes private copies, notes what is refused, and covers what Landlock does not.

All of this uses only the standard library, since plain pytest runs it without Reproof's dependencies.
"""
