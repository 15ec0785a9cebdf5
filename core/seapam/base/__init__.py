"""What every stage needs: errors, arrays, intervals, time, atomic files, threads and progress."""
