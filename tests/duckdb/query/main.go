// Command query runs the SQL of its argument in DuckDB, and prints the last statement's rows with "|" between values.
// It is a module of its own to keep DuckDB, and cgo, out of iotrace's.
package main

import (
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: query SQL")
	}
	if err := query(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func query(statements string) error {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return err
	}
	rows, err := db.Query(statements)
	if err == nil {
		err = errors.Join(printRows(rows), rows.Close())
	}
	return errors.Join(err, db.Close())
}

func printRows(rows *sql.Rows) error {
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	values, targets, words := make([]any, len(columns)), make([]any, len(columns)), make([]string, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, value := range values {
			if words[i] = "NULL"; value != nil {
				words[i] = fmt.Sprint(value)
			}
		}
		fmt.Println(strings.Join(words, "|"))
	}
	return rows.Err()
}
