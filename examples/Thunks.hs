{-# OPTIONS_GHC -O0 #-}

-- | A lazy accumulator does no sums: it builds a chain of thunks, as foldl does.
module Main (main) where

import Example

accumulate :: Int -> [Int] -> IO Int
accumulate total [] = pure total
accumulate total (x : xs) = accumulate (total + x) xs

main :: IO ()
main = do
  few <- accumulate 0 [1, 2, 3]
  many <- accumulate 0 [1 .. 200]
  present ["few" =: few, "many" =: many]
