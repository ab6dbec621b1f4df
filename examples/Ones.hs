{-# OPTIONS_GHC -O0 #-}

-- | Endless lists in a few words of memory.
module Main (main) where

import Control.Exception (evaluate)
import Example

main :: IO ()
main = do
  let ones = 1 : ones :: [Int]
      waltz = cycle [1, 2, 3 :: Int]
  _ <- evaluate (waltz !! 3)
  present ["ones" =: ones, "waltz" =: waltz]
