module callback

go 1.18
