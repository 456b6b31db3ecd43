"""Gathers the vertices of drawings that come as nested lists, or as their JSON text."""

from cpython.long cimport PyLong_AsDouble
from libc.math cimport isfinite
from libc.stdint cimport uint8_t

import numpy as np


cdef class Vertices:
    """Growing arrays of coordinates, and of the marks where strokes start."""

    cdef double[:, ::1] xy
    cdef uint8_t[::1] starts
    cdef readonly Py_ssize_t count
    cdef readonly bint timed  # whether the last drawing has times

    def __init__(self):
        self.xy, self.starts = np.empty((0, 2)), np.empty(0, np.uint8)

    cdef int reserve(self, Py_ssize_t size) except -1:
        xy, starts = np.empty((size, 2)), np.zeros(size, np.uint8)
        xy[:self.count], starts[:self.count] = self.arrays()
        self.xy, self.starts = xy, starts
        return 0

    def add(self, list drawing not None):
        """Take strokes [x, y] or [x, y, times]. Returns how many vertices they have.

        Raises TypeError or OverflowError for anything else, and ValueError for NaN or infinity.
        """
        cdef list stroke, x, y
        cdef double* out
        cdef Py_ssize_t i, n, before = self.count
        for stroke in drawing:
            if not 2 <= len(stroke) <= 3:
                raise TypeError
            x, y = stroke[0], stroke[1]
            n, self.timed = len(x), len(stroke) == 3
            if len(y) != n:
                raise TypeError
            if n == 0:
                continue
            if self.count + n > self.xy.shape[0]:
                self.reserve(4 * (self.count + n))
            out = &self.xy[self.count, 0]
            for i in range(n):
                out[2 * i], out[2 * i + 1] = number(x[i]), number(y[i])
            self.starts[self.count] = True
            self.count += n
        return self.count - before

    def add_plain(self, bytes text not None):
        """`add` for the JSON of strokes [x, y] of small whole numbers. -1 for any other text."""
        cdef const char* at = text
        cdef const char* end = at + len(text)
        cdef Py_ssize_t stroke, n, count = self.count
        if count + len(text) > self.xy.shape[0]:
            self.reserve(4 * (count + len(text)))
        if not skip(&at, b"["):
            return -1
        while True:
            n = read_list(&at, &self.xy[count, 0]) if skip(&at, b"[") else 0
            if not (n and skip(&at, b",") and read_list(&at, &self.xy[count, 1]) == n
                    and skip(&at, b"]")):
                break
            self.starts[count] = True
            count += n
            if not skip(&at, b","):
                if not (skip(&at, b"]") and at == end):
                    break
                n, self.count, self.timed = count - self.count, count, False
                return n
        for stroke in range(self.count, count):
            self.starts[stroke] = False
        return -1

    def arrays(self):
        """The coordinates and the marks so far."""
        return np.asarray(self.xy)[:self.count], np.asarray(self.starts)[:self.count].view(bool)


cdef inline bint skip(const char** at, char mark) noexcept:
    """Step over spaces and then `mark`, if that comes next."""
    while at[0][0] == b" ":
        at[0] += 1
    if at[0][0] != mark:
        return False
    at[0] += 1
    return True


cdef inline Py_ssize_t read_list(const char** at, double* out) noexcept:
    """Read a list of numbers below 1000 into every other place of `out`. Its length, or 0."""
    cdef Py_ssize_t n = 0
    cdef int value, digits
    while skip(at, b"," if n else b"["):
        value = digits = 0
        if not skip(at, b"0"):
            while digits < 3 and c'0' <= at[0][digits] <= c'9':
                value, digits = 10 * value + at[0][digits] - c'0', digits + 1
            if not digits:
                return 0
            at[0] += digits
        out[2 * n] = value
        n += 1
    return n if skip(at, b"]") else 0


cdef inline double number(value) except? -1:
    if type(value) is int:  # which spares making a float object
        return PyLong_AsDouble(value)
    cdef double result = value
    if not isfinite(result):
        raise ValueError
    return result
