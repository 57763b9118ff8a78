-- +goose Up
-- The change that leads to a kept release. Its public file is made from this.
CREATE TABLE changes (
    version INTEGER PRIMARY KEY,
    outline TEXT NOT NULL, -- release.Change, with only what a release.Outline needs
    sealed  BLOB NOT NULL  -- the whole release.Change, in an age file
);

-- The people who have changed since the latest release, as that release has them.
CREATE TABLE unreleased_people (
    id      TEXT PRIMARY KEY,
    listed  INTEGER NOT NULL,
    details TEXT -- access.Person, or NULL once the person is deleted
) WITHOUT ROWID;

-- +goose StatementBegin
CREATE TRIGGER person_saved BEFORE INSERT ON people WHEN NOT EXISTS (SELECT 1 FROM unreleased_people WHERE id = new.id) BEGIN
    INSERT INTO unreleased_people SELECT new.id, coalesce(max(listed), 0), coalesce(max(details), '{}') FROM people WHERE id = new.id;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER person_updated BEFORE UPDATE ON people WHEN NOT EXISTS (SELECT 1 FROM unreleased_people WHERE id = old.id) BEGIN
    INSERT INTO unreleased_people VALUES (old.id, old.listed, old.details);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER person_deleted BEFORE DELETE ON people BEGIN
    INSERT INTO unreleased_people VALUES (old.id, old.listed, NULL) ON CONFLICT DO UPDATE SET details = NULL;
END;
-- +goose StatementEnd

CREATE INDEX enrolments_by_person ON enrolments (person);
