-- | For GHCi to interpret.
module Loaded where

ones :: [Int]
ones = 1 : ones

bigger, evens :: [Int]
bigger = map (+ 1) [1, 2]
evens = filter even [3, 4]

add3 :: Int -> Int -> Int -> Int
add3 x y z = x + y + z

size :: [a] -> Int
size [] = 0
size (_ : rest) = 1 + size rest

total :: Int
total = size bigger + 1

-- | Never ends, and takes no more memory as it goes.
spin :: Int -> Int
spin n = if n < 0 then n else spin (n + 1)
