package sqlite

// OpenReadOnly lets a test be the user who may only read, even if it runs as root.
var OpenReadOnly = openReadOnly
