#error Nothing ships this, so nothing may compile it.
