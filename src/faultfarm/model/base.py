"""The base of every validated record."""

from pydantic import BaseModel, ConfigDict


class DataModel(BaseModel):
    # A command uses few of them, and should not wait for the others' validators to be built.
    model_config = ConfigDict(defer_build=True)
