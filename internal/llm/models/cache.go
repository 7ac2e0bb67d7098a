package models

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/singleflight"
)

// Cache remembers finished calls in a file of JSON lines, each written as its call
// returns. It holds the answers, and only a hash of each request. The nil cache
// remembers nothing.
type Cache struct {
	path    string
	flights singleflight.Group

	mutex   sync.Mutex
	answers map[string]json.RawMessage
	made    int
}

type entry struct {
	Request string          `json:"request"`
	Answer  json.RawMessage `json:"answer"`
}

// OpenCache reads a cache, whose file is made at the first call.
func OpenCache(path string) (*Cache, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c := &Cache{path: path, answers: map[string]json.RawMessage{}}
	for line := range bytes.Lines(data) {
		var e entry
		// A line that is no JSON was cut off when its writer was killed.
		if json.Unmarshal(line, &e) == nil {
			c.answers[e.Request] = e.Answer
		}
	}
	return c, nil
}

// Made returns how many calls have finished since the cache was opened.
func (c *Cache) Made() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.made
}

// cached makes a call, unless the cache has an answer to it that can be used.
func cached[Answer any](
	c *Cache, request any, isUsable func(Answer) bool, call func() (Answer, error),
) (answer Answer, err error) {
	if c == nil {
		return call()
	}
	text, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	key := fmt.Sprintf("%.16x", sha256.Sum256(text))
	found, err, _ := c.flights.Do(key, func() (any, error) {
		c.mutex.Lock()
		known := c.answers[key]
		c.mutex.Unlock()
		var remembered Answer
		if json.Unmarshal(known, &remembered) == nil && isUsable(remembered) {
			return known, nil
		}
		fresh, err := call()
		if err != nil {
			return nil, err
		}
		return c.put(key, fresh)
	})
	if err == nil {
		err = json.Unmarshal(found.(json.RawMessage), &answer)
	}
	return answer, err
}

func (c *Cache) put(key string, answer any) (json.RawMessage, error) {
	encoded, err := json.Marshal(answer)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.answers[key] = encoded
	c.made++
	// The line break comes first, to part the entry from any that was cut short.
	return encoded, appendTo(c.path, fmt.Sprintf("\n"+`{"request":%q,"answer":%s}`, key, encoded))
}

func appendTo(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
