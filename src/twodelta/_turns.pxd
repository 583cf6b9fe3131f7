"""The lock by which threads take turns on a writer or a cursor, at little cost to a lone thread.

The GIL guards these fields; the operating system's lock is touched only when threads meet.
"""

cimport cpython.pythread as pythread


cdef struct Turns:
    pythread.PyThread_type_lock handover  # held, except while a turn passes to a waiting thread
    long owner
    Py_ssize_t n_wanting


cdef inline int create(Turns* turns) except -1:
    turns.handover = pythread.PyThread_allocate_lock()
    if turns.handover == NULL:
        raise MemoryError()
    pythread.PyThread_acquire_lock(turns.handover, pythread.NOWAIT_LOCK)
    return 0


cdef inline void destroy(Turns* turns) noexcept:
    if turns.handover != NULL:
        pythread.PyThread_release_lock(turns.handover)
        pythread.PyThread_free_lock(turns.handover)


cdef inline int take(Turns* turns) except -1:
    cdef long me = pythread.PyThread_get_thread_ident()
    if turns.n_wanting and turns.owner == me:
        raise RuntimeError("This call came from inside another call on the same object.")
    turns.n_wanting += 1
    if turns.n_wanting > 1:
        with nogil:
            pythread.PyThread_acquire_lock(turns.handover, pythread.WAIT_LOCK)
    turns.owner = me
    return 0


cdef inline void give_up(Turns* turns) noexcept:
    turns.owner = 0
    turns.n_wanting -= 1
    if turns.n_wanting:
        pythread.PyThread_release_lock(turns.handover)
