program records
  open(10, file="out")
  do i = 1, 2000
    write(10, *) i; flush(10)
  end do
end program
