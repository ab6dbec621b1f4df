{-# OPTIONS_GHC -O0 #-}

-- | A lazy list that is defined by itself. The thunk at its end holds the two cells before it.
module Main (main, fibs) where

import Control.Exception (evaluate)
import Example

fibs :: [Int]
fibs = 0 : 1 : add fibs (drop 1 fibs)

add :: [Int] -> [Int] -> [Int]
add (x : xs) (y : ys) = x + y : add xs ys
add _ _ = []

main :: IO ()
main = do
  _ <- evaluate (fibs !! 5)
  present ["fibs" =: fibs]
