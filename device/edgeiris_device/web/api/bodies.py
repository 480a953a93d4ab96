"""What several routes take and give."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Text = Annotated[str, Field(max_length=200)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Problem(BaseModel):
    error: str = Field(description="Names the thing, the cause and the next step.")


class AccessFields(Body):
    """A field that is left out stays as it is, and null clears it."""

    groups: list[Text] = Field(default=[], max_length=100)
    number: Text | None = Field(default=None, description="The employee number.")
    card: Text | None = Field(default=None, examples=["26:123:45678"])
    valid_from: Text | None = Field(default=None, description="An ISO 8601 date or time, in the rules' zone.")
    valid_until: Text | None = Field(default=None, description="A date takes in that whole day.")

    def changes(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, include={*AccessFields.model_fields, "suspended"})
