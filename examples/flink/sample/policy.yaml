# A real policy would say something like "Sat 22:00-04:00 Europe/Berlin".
default: always
