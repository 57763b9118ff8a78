-- +goose Up
-- With every column that a filter reads, so that a search reads no row but those that it returns.
DROP INDEX people_by_name;
CREATE INDEX people_by_name ON people (search, listed, groups, visit, id);

-- How many people there are of each sort, so that no page has to count them.
CREATE TABLE people_counts (
    groups  TEXT,
    listed  INTEGER,
    visitor INTEGER,
    people  INTEGER NOT NULL,
    PRIMARY KEY (groups, listed, visitor)
) WITHOUT ROWID;
INSERT INTO people_counts SELECT groups, listed, visit <> 'null', count(*) FROM people GROUP BY 1, 2, 3;

-- +goose StatementBegin
CREATE TRIGGER count_added AFTER INSERT ON people BEGIN
    INSERT INTO people_counts VALUES (new.groups, new.listed, new.visit <> 'null', 1) ON CONFLICT DO UPDATE SET people = people + 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER count_changed AFTER UPDATE ON people BEGIN
    UPDATE people_counts SET people = people - 1 WHERE (groups, listed, visitor) = (old.groups, old.listed, old.visit <> 'null');
    INSERT INTO people_counts VALUES (new.groups, new.listed, new.visit <> 'null', 1) ON CONFLICT DO UPDATE SET people = people + 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER count_deleted AFTER DELETE ON people BEGIN
    UPDATE people_counts SET people = people - 1 WHERE (groups, listed, visitor) = (old.groups, old.listed, old.visit <> 'null');
END;
-- +goose StatementEnd

-- The people of the earlier rosters. A row stands for all the rosters in which a person was the same.
CREATE TABLE roster_people (
    person TEXT,
    since  INTEGER, -- the first such roster
    until  INTEGER, -- the first after them, or NULL if the newest is one of them
    saved  TEXT NOT NULL,
    PRIMARY KEY (person, since)
) WITHOUT ROWID;
INSERT INTO roster_people SELECT p.key, r.id, r.id + 1, p.value FROM rosters r, json_each(r.rules, '$.people') p WHERE p.key IS NOT NULL;
UPDATE rosters SET rules = json_remove(rules, '$.people');
