-- | Small functions to follow with @heapvis eval -l examples/Folds.hs --trace EXPR@.
module Folds where

import Data.Array (Array, listArray, (!))

-- | Builds a chain of thunks, and only then adds.
sumLeft :: Int -> [Int] -> Int
sumLeft acc [] = acc
sumLeft acc (x : xs) = sumLeft (acc + x) xs

-- | Needs a stack frame for each element.
sumRight :: [Int] -> Int
sumRight [] = 0
sumRight (x : xs) = x + sumRight xs

-- | Runs in constant space.
sumStrict :: Double -> [Double] -> Double
sumStrict acc [] = acc
sumStrict acc (x : xs) = acc `seq` sumStrict (acc + x) xs

-- | The divisor keeps the whole list alive while it is summed.
mean :: [Double] -> Double
mean xs = sumStrict 0 xs / fromIntegral (length xs)

-- | Each element of the table is computed once, when it is first needed.
fibonacci :: Int -> Int
fibonacci n = table ! n
  where
    table :: Array Int Int
    table = listArray (0, n) (map entry [0 .. n])
    entry i
      | i < 2 = i
      | otherwise = table ! (i - 1) + table ! (i - 2)

-- The recursion is explicit, since only interpreted code can be traced.
{- HLINT ignore "Use foldl" -}
{- HLINT ignore "Use foldr" -}
