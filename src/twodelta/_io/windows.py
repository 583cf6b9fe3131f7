"""What Windows can do with files, but Python does not ask of it. Only a number elsewhere."""

import sys

# On Windows and its shares, no one else can read or write a byte that is locked. So ours lies past
# any file's end.
LOCKED_BYTE = 1 << 43

if sys.platform == "win32":
    import ctypes
    import errno
    import io
    import msvcrt
    import os
    import struct
    from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

    from twodelta._runtime.interrupts import with_cleanup
    from twodelta.errors import FileInUseError

    # The names are Microsoft's.
    LOCKFILE_FAIL_IMMEDIATELY, LOCKFILE_EXCLUSIVE_LOCK = 1, 2
    _ERROR_SHARING_VIOLATION, _ERROR_NO_DATA = 32, 232
    _GENERIC_READ, _GENERIC_WRITE, _DELETE = 0x80000000, 0x40000000, 0x10000
    _FILE_SHARE_READ, _FILE_SHARE_WRITE, _FILE_SHARE_DELETE = 1, 2, 4
    _CREATE_NEW, _OPEN_EXISTING, _OPEN_ALWAYS = 1, 3, 4
    _FILE_ATTRIBUTE_NORMAL = 0x80
    _FILE_BASIC_INFO, _FILE_RENAME_INFO_EX = 0, 22
    _FILE_RENAME_FLAG_REPLACE_IF_EXISTS, _FILE_RENAME_FLAG_POSIX_SEMANTICS = 1, 2
    _INVALID_HANDLE_VALUE = HANDLE(-1).value
    _TICKS_BEFORE_1970 = 116_444_736 * 10**9  # of 100 ns, from 1601 on

    _kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel32.CreateFileW.argtypes = LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE
    _kernel32.CreateFileW.restype = HANDLE
    _kernel32.CloseHandle.argtypes = [HANDLE]
    _kernel32.LockFileEx.argtypes = HANDLE, DWORD, DWORD, DWORD, DWORD, LPVOID
    _kernel32.UnlockFileEx.argtypes = HANDLE, DWORD, DWORD, DWORD, LPVOID
    _kernel32.GetFileInformationByHandleEx.argtypes = HANDLE, ctypes.c_int, LPVOID, DWORD
    _kernel32.SetFileInformationByHandle.argtypes = HANDLE, ctypes.c_int, LPVOID, DWORD
    _kernel32.WriteFile.argtypes = HANDLE, LPVOID, DWORD, LPVOID, LPVOID

    def open_descriptor(path: str | os.PathLike[str], flags: int) -> int:
        """Like `os.open`, but the file can be renamed, replaced or deleted while it is open."""
        if flags & os.O_RDWR:
            access = _GENERIC_READ | _GENERIC_WRITE
        else:
            access = _GENERIC_WRITE if flags & os.O_WRONLY else _GENERIC_READ
        if flags & os.O_CREAT:
            creation = _CREATE_NEW if flags & os.O_EXCL else _OPEN_ALWAYS
        else:
            creation = _OPEN_EXISTING
        return _open(os.fspath(path), access, creation)

    def _open(path: str, access: int, creation: int) -> int:
        sharing = _FILE_SHARE_READ | _FILE_SHARE_WRITE | _FILE_SHARE_DELETE
        arguments = path, access, sharing, None, creation, _FILE_ATTRIBUTE_NORMAL, None
        handle = _INVALID_HANDLE_VALUE
        try:
            handle = _kernel32.CreateFileW(*arguments)
            if handle != _INVALID_HANDLE_VALUE:
                return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
        except BaseException:
            if handle != _INVALID_HANDLE_VALUE:
                _kernel32.CloseHandle(handle)
            raise
        error = ctypes.WinError(ctypes.get_last_error())
        if error.winerror == _ERROR_SHARING_VIOLATION:
            raise held_open_error(path)
        raise OSError(error.errno, os.strerror(error.errno), path)

    def change_time_ns(descriptor: int) -> int:
        """What `st_ctime_ns` is elsewhere; here that is when the file was made. 0 if unknown."""
        info = (ctypes.c_int64 * 5)()  # a FILE_BASIC_INFO, whose fourth field it is
        handle = msvcrt.get_osfhandle(descriptor)
        _kernel32.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, info, ctypes.sizeof(info))
        return max(0, int(info[3]) - _TICKS_BEFORE_1970) * 100

    def is_held_open(error: OSError) -> bool:
        return isinstance(error, FileInUseError) or error.winerror == _ERROR_SHARING_VIOLATION

    def held_open_error(name: str) -> FileInUseError:
        return FileInUseError(
            f"{name} is held open by a program that does not share it.",
            remedy="Close it there, and try again.",
        )

    def _at_locked_byte() -> ctypes.Array[ctypes.c_char]:
        """An OVERLAPPED, whose third field is the offset."""
        return ctypes.create_string_buffer(struct.pack("PPQP", 0, 0, LOCKED_BYTE, 0))

    def lock(descriptor: int, flags: int) -> None:
        """Raises PermissionError if another's lock is in the way."""
        handle = msvcrt.get_osfhandle(descriptor)
        if not _kernel32.LockFileEx(handle, flags, 0, 1, 0, _at_locked_byte()):
            raise ctypes.WinError(ctypes.get_last_error())

    def unlock(descriptor: int) -> None:
        """Does nothing if there is no lock."""
        _kernel32.UnlockFileEx(msvcrt.get_osfhandle(descriptor), 0, 1, 0, _at_locked_byte())

    def replace_at_once(source: os.PathLike[str], target: os.PathLike[str]) -> bool:
        """Like `os.replace`, but the target may be open. Returns whether it was done.

        NTFS can do this, but not FAT or most network drives. `target` is absolute.
        """
        name = os.fspath(target).encode("utf-16-le", "surrogatepass")
        flags = _FILE_RENAME_FLAG_REPLACE_IF_EXISTS | _FILE_RENAME_FLAG_POSIX_SEMANTICS
        # A FILE_RENAME_INFO. The name has to end in a zero, and its padding gives that.
        request = struct.pack("IPI", flags, 0, len(name)) + name + bytes(8)
        file: io.FileIO | None = None

        def rename() -> bool:
            nonlocal file
            file = io.FileIO(source, opener=_open_to_rename)
            handle = msvcrt.get_osfhandle(file.fileno())
            return bool(
                _kernel32.SetFileInformationByHandle(
                    handle, _FILE_RENAME_INFO_EX, request, len(request)
                )
            )

        def close() -> None:
            if file is not None:
                file.close()  # or else no other program could open the target

        return with_cleanup(rename, close)

    def _open_to_rename(path: str | os.PathLike[str], _flags: int) -> int:
        return _open(os.fspath(path), _GENERIC_READ | _DELETE, _OPEN_EXISTING)

    def is_broken_pipe(error: OSError, descriptor: int) -> bool:
        """Whether the error can be put down to this pipe, whose reader has gone.

        Python reports a write to such a pipe as "Invalid argument".
        """
        if error.errno != errno.EINVAL or error.filename is not None:
            return False
        handle, n_written = msvcrt.get_osfhandle(descriptor), DWORD()
        has_failed = not _kernel32.WriteFile(handle, b"", 0, ctypes.byref(n_written), None)
        return has_failed and ctypes.get_last_error() == _ERROR_NO_DATA
