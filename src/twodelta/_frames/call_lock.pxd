"""The lock by which threads take turns on a writer or a cursor, at little cost to a lone thread.

The GIL guards these fields; the operating system's lock is touched only when threads meet.
"""

cimport cpython.pythread as pythread


cdef struct CallLock:
    pythread.PyThread_type_lock waiting_room  # held, except while the lock passes to a waiter
    long owner  # the thread that is in a call
    Py_ssize_t n_callers  # the owner and those that wait


cdef inline int create(CallLock* lock) except -1:
    lock.waiting_room = pythread.PyThread_allocate_lock()
    if lock.waiting_room == NULL:
        raise MemoryError()
    pythread.PyThread_acquire_lock(lock.waiting_room, pythread.NOWAIT_LOCK)
    return 0


cdef inline void destroy(CallLock* lock) noexcept:
    if lock.waiting_room != NULL:
        pythread.PyThread_release_lock(lock.waiting_room)
        pythread.PyThread_free_lock(lock.waiting_room)


cdef inline bint is_mine(CallLock* lock) noexcept:
    return lock.n_callers and lock.owner == <long>pythread.PyThread_get_thread_ident()


cdef inline bint forget_other_threads(CallLock* lock) noexcept:
    """In a forked child, which they did not come to. Returns whether one was in a call."""
    cdef bint was_in_use = lock.n_callers and not is_mine(lock)
    lock.n_callers = is_mine(lock)
    pythread.PyThread_acquire_lock(lock.waiting_room, pythread.NOWAIT_LOCK)
    return was_in_use


cdef inline int acquire(CallLock* lock) except -1:
    cdef long me = pythread.PyThread_get_thread_ident()
    if lock.n_callers and lock.owner == me:
        raise RuntimeError("This call came from inside another call on the same object.")
    lock.n_callers += 1
    if lock.n_callers > 1:
        with nogil:
            pythread.PyThread_acquire_lock(lock.waiting_room, pythread.WAIT_LOCK)
    lock.owner = me
    return 0


cdef inline void release(CallLock* lock) noexcept:
    lock.owner = 0
    lock.n_callers -= 1
    if lock.n_callers:
        pythread.PyThread_release_lock(lock.waiting_room)
