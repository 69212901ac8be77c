"""An include path is all that it takes: nothing is linked."""

from Cython.Build import cythonize
from setuptools import Extension, setup

import arcwise

extension = Extension("pipeline", ["pipeline.pyx"], include_dirs=[arcwise.get_include()])
setup(ext_modules=cythonize([extension]))
