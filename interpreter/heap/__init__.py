"""States that change in place: telling them apart, copying them, and keeping conditions from changing them."""
